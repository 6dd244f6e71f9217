"""How the launcher sets Streamlit up. .streamlit/config.toml says the same, for `streamlit run`."""

ADDRESS = "127.0.0.1"

# There is no server.allowedHosts, which covers one socket: our own guard covers every route.
SETTINGS: dict[str, str | int] = {
    "server.address": ADDRESS,
    # In megabytes. The pages apply the limit of workbench/limits.py within it.
    "server.maxUploadSize": 2000,
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    # Without it, Streamlit's welcome would look up this computer's public address.
    "browser.serverAddress": ADDRESS,
    "browser.gatherUsageStats": False,
    "logger.hideWelcomeMessage": True,
    # Kept choices are put back over their controls' defaults on purpose.
    "global.disableWidgetStateDuplicationWarning": True,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "runner.magicEnabled": False,
    # A full garbage collection after every keystroke would delay the next.
    "runner.postScriptGC": False,
    "theme.light.primaryColor": "#3d56d6",
    "theme.light.backgroundColor": "#ffffff",
    "theme.light.secondaryBackgroundColor": "#f3f5f9",
    "theme.light.textColor": "#1d2330",
    "theme.dark.primaryColor": "#6379ee",
    "theme.dark.backgroundColor": "#12151c",
    "theme.dark.secondaryBackgroundColor": "#1f2430",
    "theme.dark.textColor": "#e7eaf1",
}
