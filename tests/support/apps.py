"""Sites that scripts build, on the real docsify, Vue and Vue Router that scripts/install-apps fetches."""

import json
import shutil
from pathlib import Path

from tests.support.checking import write_files
from tests.support.cli import ROOT

_MODULES = ROOT / ".tools" / "apps" / "node_modules"
#: For nginx: every path that is no file and no data gives the app.
HISTORY_FALLBACK = "location / { try_files $uri /index.html; } location /data/ { }"

_DOCSIFY = """<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><link rel="stylesheet" href="pure.css"></head>
<body><div id="app"></div><script>window.$docsify = {name: "Tea", loadSidebar: true, subMaxLevel: 2}</script>
<script src="docsify.min.js"></script></body></html>"""

_VUE_SHELL = """<!DOCTYPE html><html lang="en"><head><title>Shop</title></head><body><div id="app"></div>
<script src="/vue.global.prod.js"></script><script src="/vue-router.global.prod.js"></script>
<script src="/app.js"></script></body></html>"""
_VUE_APP = """
const Article = {
  props: ["name"],
  data: () => ({ article: null }),
  async created() {
    const response = await fetch(`/data/${this.name}.json`);
    if (response.ok) document.title = (this.article = await response.json()).title;
    else if (this.name === "withdrawn") this.$router.replace("/articles/a");
  },
  template: `<main v-if="article"><h1 id="title">{{ article.title }}</h1><p v-for="text in article.texts">{{ text }}</p>
    <router-link v-for="to in article.links" :to="to">{{ to }}</router-link></main>`,
};
const routes = [
  { path: "/", component: Article, props: { name: "home" } },
  { path: "/articles/:name", component: Article, props: true },
  { path: "/old/:name", redirect: (from) => `/articles/${from.params.name}` },
];
Vue.createApp({ template: `<nav><router-link to="/">Home</router-link></nav><router-view />` })
  .use(VueRouter.createRouter({ history: VueRouter.HISTORY(), routes }))
  .mount("#app");
"""


def docsify_site(folder: Path, markdown: dict[str, str]) -> Path:
    write_files(folder, {"index.html": _DOCSIFY, **markdown})
    for name in ("docsify.min.js", "themes/pure.css"):
        shutil.copy(_MODULES / "docsify" / "lib" / name, folder)
    return folder


def vue_app(folder: Path, articles: dict[str, list[str]], history: str = "createWebHistory") -> Path:
    """`articles` has the links of `home`, and of each name under /articles/."""
    data = {
        f"data/{name}.json": json.dumps({"title": name, "texts": [f"All about {name}. " * 20] * 10, "links": links})
        for name, links in articles.items()
    }
    write_files(folder, {"index.html": _VUE_SHELL, "app.js": _VUE_APP.replace("HISTORY", history), **data})
    for name in ("vue", "vue-router"):
        shutil.copy(_MODULES / name / "dist" / f"{name}.global.prod.js", folder)
    return folder
