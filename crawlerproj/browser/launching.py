"""Finding a browser, and starting it with no way to the network."""

import logging
import os
import shutil
from pathlib import Path

from crawlerproj.errors import InputError

try:
    from playwright.async_api import Browser, BrowserType, Error, Playwright, async_playwright
except ImportError:
    raise InputError("render needs Playwright: pip install 'crawlerproj[browser]'") from None

logger = logging.getLogger(__name__)

# The first has no user interface, and so takes less CPU.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# This list takes the place of Playwright's.
_DISABLED_FEATURES = (
    # A URL is requested as it is.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AvoidCorsURLLoaderRestartOnRedirect",
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,Translate",
    "DestroyProfileOnBrowserClose,PaintHolding",
    # Each of these makes a process or a frame that no page needs.
    "InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxAimPopup,WebUIOmniboxPopup,WebUIReloadButton",
    "RenderDocument,SpareRendererForSitePerProcess",
)
_FLAGS = (
    # What is not intercepted, such as a socket or the browser's own calls home, finds no host and no address.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--kiosk",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
)
# Of Playwright's defaults, these would let a page open windows, and flood the browser.
_DROPPED_FLAGS = ("--disable-popup-blocking", "--disable-ipc-flooding-protection")
# The rest of the environment may hold secrets.
_ENVIRONMENT = ("HOME", "LANG", "LD_LIBRARY_PATH", "PATH", "TMPDIR", "XDG_RUNTIME_DIR")


class Launcher:
    """The browser and Playwright's driver end when their pipes close, and so with this process, however it ends."""

    def __init__(self, executable: str | None) -> None:
        self._driver: Playwright | None = None
        self._executable = executable
        self._has_sandbox = True

    async def launch(self) -> Browser:
        self._driver = self._driver or await async_playwright().start()
        chromium = self._driver.chromium
        self._executable = _find(chromium, self._executable)
        try:
            try:
                return await self._launch(chromium)
            except Error as error:
                if not (self._has_sandbox and "sandbox" in error.message.lower()):
                    raise
            self._has_sandbox = False
            browser = await self._launch(chromium)
        except Error as error:
            logger.info("%s", error.message)
            cause = error.message.partition("\n")[0].removeprefix("BrowserType.launch: ")
            raise InputError(f"the browser {self._executable} does not start: {cause} (-L INFO shows more)") from None
        logger.warning("The browser runs without its sandbox, which needs user namespaces and a user other than root")
        return browser

    async def stop(self) -> None:
        """End the driver and its browsers. The next launch starts another."""
        driver, self._driver = self._driver, None
        if driver:
            await driver.stop()

    async def _launch(self, chromium: BrowserType) -> Browser:
        return await chromium.launch(
            executable_path=self._executable,
            args=_FLAGS,
            ignore_default_args=_DROPPED_FLAGS,
            env={name: os.environ[name] for name in _ENVIRONMENT if name in os.environ},
            chromium_sandbox=self._has_sandbox,
            # Ctrl-C is for the crawl, which gives back the pages in hand before it closes the browser.
            handle_sigint=False,
        )


def _find(chromium: BrowserType, chosen: str | None) -> str:
    if chosen:
        if found := shutil.which(chosen):
            return found
        raise InputError(f"BROWSER_EXECUTABLE names {chosen}, which is no program; unset it, or install chromium")
    if found := next(filter(None, map(shutil.which, _NAMES)), None):
        return found
    if Path(chromium.executable_path).exists():
        return chromium.executable_path
    raise InputError(
        "render needs Chromium or Chrome: run `apt install chromium` or `playwright install chromium`, "
        "or set BROWSER_EXECUTABLE"
    )
