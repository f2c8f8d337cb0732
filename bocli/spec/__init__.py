"""campaign.yaml as frozen, validated objects, and the expression language."""
