"""The routes by which admins set the rules, the versions and the team."""
