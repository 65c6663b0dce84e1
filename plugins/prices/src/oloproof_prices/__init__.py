"""The prices of hosted models, from the list that comes with genai-prices."""
