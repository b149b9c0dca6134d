"""What the console's pages look up. Each narrows an app's own query, which authorises the caller."""
