"""The settings that an export must keep, which a diff compares too."""

from workbench.catalog.settings import Settings as Settings
from workbench.catalog.settings import named_settings as named_settings
from workbench.catalog.settings import settings_of as settings_of
