"""What an operator watches: /metrics for Prometheus, and a log line for each request."""
