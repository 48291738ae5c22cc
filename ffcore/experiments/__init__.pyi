from . import cache as cache
from . import capacity as capacity
from . import ethz as ethz
from . import intervals as intervals
from . import oneshot as oneshot
from . import pose as pose
from . import rankings as rankings
