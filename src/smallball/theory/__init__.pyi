from .estimate import Estimate as Estimate
from .planning import predicted_error as predicted_error
from .planning import sample_size as sample_size
from .planning import statistical_dimension as statistical_dimension
