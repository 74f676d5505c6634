"""The scikit-learn interface, on windows that are already cut."""
