"""scikit-learn estimators. Only this package imports scikit-learn up front, which takes most of a second."""
