from ffcore import plots


def test_each_estimate_is_drawn_in_its_own_named_row():
    _, panel = plots.figure(height=2, data="none")
    plots.interval_rows(panel, {"a": (2, 1, 4), "b": (-1, -3, 0)}, "error", ours=["b"])
    *_, interval, dot, _zero = panel.lines
    assert interval.get_xydata().tolist() == [[-3, 1], [0, 1]]
    assert dot.get_xydata().tolist() == [[-1, 1]] and dot.get_color() == plots.OURS
    assert panel.get_yticklabels()[1].get_text() == "b"
