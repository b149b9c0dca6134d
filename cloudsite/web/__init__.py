"""What browsers and tools get besides the APIs: login, the browsable API and the OpenAPI document."""
