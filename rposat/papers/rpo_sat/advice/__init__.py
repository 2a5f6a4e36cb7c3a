"""What to tell a user whose run failed, or was too short."""
