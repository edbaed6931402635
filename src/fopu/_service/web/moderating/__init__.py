"""The routes by which moderators find posts and judge them."""
