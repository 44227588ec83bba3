"""The import paths of earlier releases, each forwarded to where its code is now. No code of ours uses them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

#: Each module under `crawlerproj`, with its successors, and the names that changed on the way.
MOVED: dict[str, tuple[str, dict[str, str]]] = {
    "components.addon": ("addon", {"Addon": "ProjectAddon"}),
    "components.cookies": ("downloadermiddlewares.cookies", {"Cookies": "CookiesMiddleware"}),
    "components.download": ("downloader.http_handler", {}),
    "components.downloader": ("downloader.lease_downloader", {}),
    "components.dupefilter": ("scheduler.dupefilter", {}),
    "components.exporters": ("output.exporters", {}),
    "components.feed_storages": ("extensions.feed_storages", {}),
    "components.feeds": ("extensions.feedexport extensions.sinks", {}),
    "components.guard": ("downloadermiddlewares.preflight", {"Guard": "PreflightMiddleware"}),
    "components.identity": ("downloadermiddlewares.headers", {"Identity": "HeadersMiddleware"}),
    "components.images": ("downloadermiddlewares.exif", {"Images": "ExifMiddleware"}),
    "components.logs": ("extensions.logformatter", {}),
    "components.progress": ("extensions.progress", {"Progress": "ProgressLine"}),
    "components.redirects": ("downloadermiddlewares.redirect", {"Redirects": "RedirectMiddleware"}),
    "components.retry": ("downloadermiddlewares.retry", {"Retry": "RetryMiddleware"}),
    "components.robotstxt": ("downloadermiddlewares.robotstxt", {"RobotsTxt": "RobotsTxtMiddleware"}),
    "components.scheduler": ("scheduler.embedded", {}),
    "components.shared": ("scheduler.scrapy_redis", {}),
    "components.starts": ("spidermiddlewares.start_requests", {"SpiderStarts": "StartRequestsMiddleware"}),
    "components.throttle": ("extensions.throttle", {}),
    "folder": ("report.folders.server", {}),
    "frontier.model": ("frontier.messages", {"ERRAND": "PREREQUISITE", "Terms": "Definition"}),
    "outputs": ("output.sink", {}),
    "plurals": ("text", {}),
    "politeness": ("policy.delays", {}),
    "robots": ("policy.robots", {"Rules": "RobotsRules"}),
    "scope": ("policy.scope", {}),
    "sinks": ("output.sink_registry", {}),
    "traps": ("policy.traps", {}),
}


class Forwarder:
    """A finder and loader for `sys.meta_path`. It comes last there, so it is asked only for what does not exist."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, cls) if package == "crawlerproj" and rest in MOVED else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """Ask for an ordinary module."""

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        successors, renamed = MOVED[module.__name__.partition(".")[2]]
        for successor in successors.split():
            names = vars(import_module(f"crawlerproj.{successor}"))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})
        vars(module).update({old: getattr(module, new) for old, new in renamed.items()})


sys.meta_path.append(Forwarder)
