import asyncio
import gzip
import re
import sys

from PIL import Image

from tests.images import pictures
from tests.images.pictures import FORMATS, HEIF_FORMATS, SYDNEY, SYDNEY_TAGS, photograph, small
from tests.support import cli
from tests.support.site import Reply, page, redirect, status


def gallery(names):
    return page(body="".join(f'<img src="/{name}">' for name in names))


def crawl_images(url, store, **settings):
    result = cli.crawl(url, "-a", "exif=true", settings={"IMAGES_STORE": store, **settings})
    assert result.code == 0, result.stderr
    return {url.rpartition("/")[2]: record for url, record in result.by_url.items()}


def ranged(data):
    def answer(request):
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))):
            return Reply(data, content_type="image/jpeg")
        start, end = int(wanted[1]), min(int(wanted[2]), len(data) - 1)
        return Reply(data[start : end + 1], 206, {"Content-Range": f"bytes {start}-{end}/{len(data)}"}, "image/jpeg")

    return answer


def without_ranges(data):
    async def at_the_speed_of_a_network():
        for start in range(0, len(data), 32_768):
            yield data[start : start + 32_768]
            await asyncio.sleep(0.05 if start < 600_000 else 0)

    return lambda _: Reply(
        at_the_speed_of_a_network(), headers={"Content-Length": len(data)}, content_type="image/jpeg"
    )


def test_only_a_photograph_with_a_position_is_fetched_whole_and_all_politely(site, tmp_path):
    files = {f"{form}-{has}": photograph(form, has) for form in FORMATS for has in (True, False)}
    site.routes = {"/": gallery(files)} | {f"/{name}": ranged(data) for name, data in files.items()}
    records = crawl_images(site.url(), tmp_path, DOWNLOAD_DELAY=0.05, AUTOTHROTTLE_ENABLED=0)
    for form in FORMATS:
        tagged, plain = records[f"{form}-True"], records[f"{form}-False"]
        assert (tagged["gps"], tagged["error"], tagged["status"]) == (SYDNEY, None, 200)
        with Image.open(tmp_path / tagged["thumbnail"]) as thumbnail:
            assert thumbnail.size == (256, 256)
        assert (plain["error"], plain["size"]) == (None, len(files[f"{form}-False"]))
        assert not {"gps", "thumbnail"} & set(plain)
        assert sum(request.sent for request in site.log.to(path=f"/{form}-False")) < 600_000
    assert min(site.log.gaps()) >= 0.05


def test_where_range_is_ignored_the_crawler_hangs_up(site, tmp_path):
    files = {f"{form}-False": photograph(form, False) for form in ("JPEG", "PNG")}
    files |= {f"{form}-True": photograph(form, True) for form in ("JPEG", "WEBP")}
    site.routes = {"/": gallery(files)} | {f"/{name}": without_ranges(data) for name, data in files.items()}
    records = crawl_images(site.url(), tmp_path)
    for name in files:
        if name.endswith("True"):
            assert (records[name]["gps"], (tmp_path / records[name]["thumbnail"]).is_file()) == (SYDNEY, True)
        else:
            assert records[name]["error"] is None
            assert sum(request.sent for request in site.log.to(path=f"/{name}")) < 600_000


def test_awkward_servers_and_files_hide_no_position_in_silence(site, tmp_path):
    jpeg = small("JPEG", SYDNEY_TAGS)
    png = pictures.encoded(pictures.noise(300, 300), "PNG")
    tiff = pictures.tiff_with_directory_last(Image.new("RGB", (400, 400)), has_position=True)

    def refusing_ranges(code):
        return lambda request: status(code) if "range" in request.headers else Reply(jpeg, content_type="image/jpeg")

    found = {f"refuses-{code}": refusing_ranges(code) for code in (400, 406, 416, 501)} | {
        "exif-last": Reply(pictures.with_last_chunk(png, b"eXIf", pictures.exif(SYDNEY_TAGS)[6:])),
        "compressed": Reply(gzip.compress(tiff), headers={"Content-Encoding": "gzip"}),
    }
    others = {"moved": redirect("/target"), "bad": status(400), "deep": ranged(pictures.behind_large_segments(60))}
    site.routes = {"/": gallery(found | others), "/target": ranged(jpeg)}
    site.routes |= {f"/{name}": route for name, route in (found | others).items()}
    records = crawl_images(site.url(), tmp_path)
    assert {name for name, record in records.items() if record.get("gps") == SYDNEY} == {*found, "target"}
    assert {name: record["error"] for name, record in records.items() if record["error"]} == {"bad": "http"}
    assert "only a part" in records["deep"]["warning"]
    assert sum(request.sent for request in site.log.to(path="/deep")) < 600_000


def test_a_bad_image_is_a_record_with_an_error(site, tmp_path):
    tagged = pictures.encoded(pictures.noise(400, 400), "JPEG", exif=pictures.exif(SYDNEY_TAGS), quality=100)
    files = {
        "junk": (b"not an image at all", "protocol"),
        "empty": (b"", "protocol"),
        "cut": (tagged[:200_000], "protocol"),
        "bomb": (pictures.claiming("PNG", 30_000), "too_large"),
        "heavy": (tagged + bytes(1_000_000), "too_large"),
        "icon": (b"<svg/>", None),
        "fine": (small("JPEG", SYDNEY_TAGS), None),
    }
    site.routes = {"/": gallery(files)} | {
        f"/{name}": Reply(data, content_type="image/jpeg") for name, (data, _) in files.items()
    }
    records = crawl_images(site.url(), tmp_path, DOWNLOAD_MAXSIZE=1_000_000)
    assert {name: records[name]["error"] for name in files} == {name: error for name, (_, error) in files.items()}
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")] == [records["fine"]["thumbnail"]]


def test_heic_and_avif_give_their_position_and_a_thumbnail(site, tmp_path):
    files = {f"{form}-{has}": pictures.heif_with_exif_last(form, has) for form in HEIF_FORMATS for has in (True, False)}
    routes = {name: ranged(data) for name, data in files.items()}
    routes |= {f"whole-{form}": Reply(files[f"{form}-True"], content_type="image/heic") for form in HEIF_FORMATS}
    site.routes = {f"/{name}": route for name, route in routes.items()}
    site.routes["/"] = page("/linked.heic", body=gallery(routes).body)
    site.routes["/linked.heic"] = Reply(small("HEIF", SYDNEY_TAGS), content_type="application/octet-stream")
    records = crawl_images(site.url(), tmp_path, DOWNLOAD_DELAY=0, AUTOTHROTTLE_ENABLED=0)
    for name in (*routes, "linked.heic"):
        if name.endswith("False"):
            assert (records[name]["error"], "gps" in records[name]) == (None, False)
            assert sum(request.sent for request in site.log.to(path=f"/{name}")) < 200_000
        else:
            with Image.open(tmp_path / records[name]["thumbnail"]) as thumbnail:
                assert (records[name]["gps"], thumbnail.size) == (SYDNEY, (40, 30))


def test_without_its_extra_heic_has_a_position_and_one_line_says_what_to_install(site, tmp_path):
    site.routes = {"/": gallery("ab")} | dict.fromkeys(("/a", "/b"), Reply(small("HEIF", SYDNEY_TAGS)))
    program = (sys.executable, "-c", "import sys, scrapy.cmdline as c; sys.modules['pillow_heif'] = None; c.execute()")
    result = cli.crawl(site.url(), "-a", "exif=true", settings={"IMAGES_STORE": tmp_path}, program=program)
    record = result.by_url[site.url("/a")]
    assert (record["gps"], record["error"], "thumbnail" in record) == (SYDNEY, None, False)
    assert result.stderr.count("crawlerproj[heic]") == record["warning"].count("crawlerproj[heic]") == 1
