"""The robots.txt middleware.

robots.txt is fetched as a prerequisite of the frontier, so it keeps the host's limits like any request, and
once for all workers. Its rules are kept as a note on the host.
"""

from collections.abc import Awaitable

from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawlerproj.downloader.responses import location_of
from crawlerproj.downloader.site_copies import copy_at
from crawlerproj.errors import UrlError
from crawlerproj.frontier.messages import LOCK, PREREQUISITE, Entry, Note
from crawlerproj.job.entry_state import BARE, CHECK, ROBOTS, START, EntryState
from crawlerproj.policy.robots import MAX_REDIRECTS, MAX_SITEMAPS, MAX_SIZE, RobotsRules
from crawlerproj.urls import host_of, normalize, origin_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit, VisitHandled

PATH = "/robots.txt"


class RobotsTxtMiddleware(Component):
    def process_request(self, request: Request) -> Awaitable[None] | None:
        obey = self.worker.config.ROBOTSTXT_OBEY and not request.meta.get("dont_obey_robotstxt")
        if visit := self.worker.downloading.get(request):
            self._check_leased(request, visit, obey=obey)
        elif (
            obey and self.worker.has_begun and self.worker.lease_loop.turns.is_open and (url := normalize(request.url))
        ):
            return self._check_unleased(url)
        return None

    async def _check_unleased(self, url: str) -> None:
        lease_loop, origin = self.worker.lease_loop, origin_of(url)

        async def stored() -> RobotsRules | None:
            return (await lease_loop.notes_of(host_of(url))).parsed(origin, RobotsRules.unpack)

        if (rules := await stored()) is None:
            async with lease_loop.turn(LOCK + origin):
                rules = await stored() or await self._download(origin)
        rules.check(url)

    async def _download(self, origin: str) -> RobotsRules:
        request = Request(origin + PATH, NO_CALLBACK, meta={"dont_obey_robotstxt": True, "body_limit": _body_limit})
        try:
            response = await self.crawler.engine.download_async(request)
        except UrlError as error:
            return self._publish([origin], RobotsRules.from_failure(error, redirected=False))
        status = 500 if "dataloss" in response.flags else response.status
        rules = RobotsRules.from_response(response.url, status, response.body, self.worker.robots_token)
        return self._publish([origin], rules)

    def _check_leased(self, request: Request, visit: Visit, *, obey: bool) -> None:
        entry = visit.entry
        if entry.flags & ROBOTS:
            request.meta["body_limit"] = _body_limit
            return
        if not (obey or (entry.flags & START and self.worker.spec.sitemap)):
            return
        origin = origin_of(entry.url)
        rules = visit.notes.parsed(origin, RobotsRules.unpack)
        if rules is None:
            extra = EntryState(origins=[origin]).pack()
            visit.awaits = (
                origin,
                Entry(origin + PATH, entry.host, PREREQUISITE, 0, ROBOTS | entry.flags & (BARE | CHECK), None, extra),
            )
            visit.give_back()
            raise VisitHandled
        if obey:
            rules.check(entry.url)

    def seek_sitemaps(self, visit: Visit) -> None:
        """Take up the sitemaps of a start's site."""
        origin = origin_of(visit.entry.url)
        rules = visit.notes.parsed(origin, RobotsRules.unpack) or RobotsRules()
        if rules.error and not visit.sent:
            return
        copy = copy_at(self.worker, visit)
        guess = f"{copy.root}sitemap.xml" if copy else f"{origin}/sitemap.xml"
        named = [copy.locate(url) if copy else url for url in rules.sitemaps[:MAX_SITEMAPS]]
        if len(rules.sitemaps) > MAX_SITEMAPS:
            self.worker.summary_notes.add("many_sitemaps", origin + PATH, f"{MAX_SITEMAPS:,}")
        urls, referrer = (named, origin + PATH) if named else ([guess], None)
        self.worker.discovery.sitemaps(urls, referrer, EntryState(start=visit.entry.url, root=visit.state.root))

    def received(self, visit: Visit, response: Response) -> None:
        """Take the answer to a prerequisite."""
        url, state = visit.entry.url, visit.state
        location = location_of(response)
        target = normalize(location, url) if location else None
        if response.status < 300 and "dataloss" in response.flags:
            self.failed(visit, UrlError("protocol", "its body broke off", status=response.status))
            return
        if target is None or state.hops >= MAX_REDIRECTS:
            self._publish(
                state.origins, RobotsRules.from_response(url, response.status, response.body, self.worker.robots_token)
            )
            return
        # A site that moves to https names its other robots.txt here, which then need not be fetched again.
        origins = state.origins + ([origin_of(target)] if target == origin_of(target) + PATH else [])
        extra = EntryState(hops=state.hops + 1, origins=list(dict.fromkeys(origins))).pack()
        self.worker.lease_loop.batch.entries.append(
            Entry(target, host_of(target), PREREQUISITE, 0, ROBOTS | visit.entry.flags & CHECK, None, extra)
        )

    def failed(self, visit: Visit, error: UrlError) -> None:
        """Take the failure of a prerequisite."""
        for origin in visit.state.origins:
            elsewhere = visit.state.hops > 0 and visit.entry.url != origin + PATH
            self._write(origin, RobotsRules.from_failure(error, redirected=elsewhere and error.kind != "throttled"))

    def _publish(self, origins: list[str], rules: RobotsRules) -> RobotsRules:
        delay = rules.crawl_delay if self.worker.config.ROBOTSTXT_OBEY else 0.0
        if delay > self.worker.config.HOST_WAIT_MAX:
            detail = f"robots.txt asks for {delay:g} s between requests, which is over HOST_WAIT_MAX"
            rules, delay = RobotsRules(error="throttled", detail=detail), 0.0
        for origin in origins:
            self._write(origin, rules, delay)
        return rules

    def _write(self, origin: str, rules: RobotsRules, delay: float = 0.0) -> None:
        if rules.error == "robots":
            self.worker.summary_notes.add("bad_robots", origin, rules.detail)
        self.worker.lease_loop.batch.notes.append(Note(host_of(origin), origin, rules.pack(), rules.lifetime, delay))


def _body_limit(status: int, content_type: str | None) -> int:
    # One byte more tells a file that was cut from one that just fits.
    return MAX_SIZE + 1 if status < 300 else 0
