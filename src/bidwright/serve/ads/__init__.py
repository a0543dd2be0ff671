"""Which of the campaigns' creatives a request admits, and their markup."""
