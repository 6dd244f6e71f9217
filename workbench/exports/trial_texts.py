"""The texts on which an export is verified, which are also a diff's probes."""

from workbench.catalog.trial_texts import trial_texts as trial_texts
