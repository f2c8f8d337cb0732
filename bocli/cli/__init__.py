"""The `bo` command: arguments in, Rich or plain text out. The logic is in the layers below."""
