"""Enough of the bulk API to fail on demand in ways that a real cluster cannot be made to."""

import json

from tests.support.site import Reply

REFUSALS = {
    400: "only write ops with an op_type of create are allowed in data streams",
    403: "action [indices:data/write/index:op_type/index] is unauthorized",
}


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
        #: Gives more fields for a document's result.
        self.more = lambda document: {}
        self.is_away = False
        #: The methods for which the user lacks the right.
        self.denied = set()
        #: The status with which the action `index` is refused, where only `create` is allowed.
        self.index_refusal = None
        self.replies_to_lose = 0

    def __call__(self, request):
        if self.is_away:
            return Reply(raw=True, reset=True)
        if request.method in self.denied:
            return answer(403, error={"type": "security_exception", "reason": "as the test says"})
        if request.path == "/pages":
            if request.method == "PUT" and self.mapping is not None:
                return answer(400, error={"type": "resource_already_exists_exception"})
            if request.method == "PUT":
                self.mapping = json.loads(request.body)["mappings"]
            return answer(404 if self.mapping is None else 200)
        if request.path == "/pages/_mapping":
            return answer(404) if self.mapping is None else answer(pages={"mappings": self.mapping})
        assert request.path.startswith("/pages/_bulk")
        if self.replies:
            return self.replies.pop(0)
        lines, before = [json.loads(line) for line in request.body.splitlines()], len(self.documents)
        items = [self._write(*action.popitem(), each) for action, each in zip(lines[::2], lines[1::2], strict=True)]
        if self.replies_to_lose and len(self.documents) > before:
            self.replies_to_lose -= 1
            return Reply(raw=True, reset=True)
        return answer(items=items)

    def _write(self, action, target, document):
        if action == "index" and self.index_refusal:
            status, reason = self.index_refusal, REFUSALS[self.index_refusal]
        elif action == "create" and target["_id"] in self.documents:
            status, reason = 409, "version conflict, document already exists"
        else:
            status, reason = self.judge(document), "as the test says"
        if status >= 300:
            return {action: {"status": status, "error": {"type": "some_exception", "reason": reason}}}
        self.documents[target["_id"]] = document
        return {action: {"status": status, **self.more(document)}}

    def records(self):
        return sorted(self.documents.values(), key=lambda document: document["url"])
