"""Enough of the bulk API to fail on demand in ways that a real cluster cannot be made to."""

import json

from tests.support.site import Reply


def answer(status=200, **body):
    return Reply(json.dumps(body), status=status, content_type="application/json")


class BulkServer:
    """The routes of a `Site` with one index, `/pages`."""

    def __init__(self):
        self.mapping = None
        self.documents = {}
        #: Replies for the next bulk requests.
        self.replies = []
        #: Gives a document's status.
        self.judge = lambda document: 201
        self.is_away = False

    def __call__(self, request):
        if self.is_away:
            return Reply(raw=True, reset=True)
        if request.path == "/pages":
            if request.method == "PUT":
                self.mapping = json.loads(request.body)["mappings"]
            return answer(404 if self.mapping is None else 200)
        if request.path == "/pages/_mapping":
            return answer(pages={"mappings": self.mapping})
        assert request.path.startswith("/pages/_bulk")
        if self.replies:
            return self.replies.pop(0)
        return self._index(request.body)

    def _index(self, body):
        lines = [json.loads(line) for line in body.splitlines()]
        items = []
        for action, document in zip(lines[::2], lines[1::2], strict=True):
            item = {"status": self.judge(document)}
            if item["status"] < 300:
                self.documents[action["index"]["_id"]] = document
            else:
                item["error"] = {"type": "some_exception", "reason": "as the test says"}
            items.append({"index": item})
        return answer(items=items)

    def records(self):
        return sorted(self.documents.values(), key=lambda document: document["url"])
