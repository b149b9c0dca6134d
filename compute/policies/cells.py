from cloudsite.core.policy import ADMIN, Policy

LIST = Policy("cloudsite:cells:list", ADMIN, "See the cells and their health.")
CHANGE = Policy("cloudsite:cells:update", ADMIN, "Add, disable, enable or remove a cell.")
