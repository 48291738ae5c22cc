from .clutter import hide as hide
from .clutter import rabbit as rabbit
from .lighting import cast_shadow as cast_shadow
from .lighting import relight as relight
from .photos import PHOTOS as PHOTOS
from .photos import photo as photo
from .poster import PosterVideo as PosterVideo
from .room import RoomVideo as RoomVideo
