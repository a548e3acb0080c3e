"""The Cleveland heart disease data: what it is, and how to get a checked copy."""

from pathlib import Path

PACKAGED = Path(__file__).parent / "packaged" / "processed.cleveland.data"
COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
THRESHOLD = 0.36
