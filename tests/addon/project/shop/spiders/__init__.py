from scrapy import Request, Spider


class Shop(Spider):
    """Takes `-a site=URL`. Its default callback gives what the site's /echo pages say of their request."""

    site: str

    def get(self, path, callback=None, **options):
        return Request(self.site + path, callback, **options)

    def parse(self, response, **arguments):
        yield response.json() | arguments

    def failed(self, failure):
        response = getattr(failure.value, "response", None)
        yield {"failed": failure.request.url, "with": failure.type.__name__, "status": response and response.status}
