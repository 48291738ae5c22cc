from benchmarks import report
from benchmarks.speed import functions, growth, pages, races

report.run(races.races, functions.functions, growth.growth, pages.first_calls, pages.notebooks)
