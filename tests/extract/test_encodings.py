"""Which encoding a page is read in, and how its queries are sent."""

import pytest

from tests.extract.pages import hrefs, read

JAPANESE = "日本語のページです。これは文字コードの判定を確かめるための文章です。"
CHINESE = "这是一个用来检验字符编码判断的中文网页，内容没有别的意思。"
CZECH = "Příliš žluťoučký kůň úpěl ďábelské ódy, a ještě šťastně běžel přes řeku."
RUSSIAN = "Это страница на русском языке для проверки определения кодировки."


@pytest.mark.parametrize(
    ("head", "content_type", "codec", "title"),
    [
        ("\ufeff", "text/html; charset=windows-1251", "utf-8", RUSSIAN),
        ("\ufeff", "text/html; charset=utf-8", "utf-16-be", RUSSIAN),
        ("<meta charset=utf-8>", "text/html; charset=koi8-r", "koi8-r", "Да"),
        ("<meta charset=koi8-r>", "text/html; charset=nonsense", "koi8-r", "Да"),
        ("<meta charset=utf-8>", "text/html; charset=latin-1", "utf-8", "é"),
        ("<meta charset=utf-16>", "text/html", "utf-8", "é"),
        ("<!-- <meta charset=koi8-r> --><meta charset=l2>", "text/html", "iso8859-2", "ž"),
        ("<meta http-equiv=Content-Type content='text/html;charset=x-sjis'>", None, "cp932", "①"),
        (f"<head><!--{'x' * 9000}--><meta charset=iso-8859-15>", "text/html", "iso8859-15", "€"),
        ("<?xml version='1.0' encoding='iso-8859-2'?>", "application/xhtml+xml", "iso8859-2", "ž"),
        ("", "text/html; charset=ISO-8859-1", "cp1252", "€“”"),
        ("", "text/html; charset=gb2312", "gb18030", "镕😀"),
        ("", 'text/html; charset="Big5"', "big5", "繁體"),
        ("", "text/html; charset=ks_c_5601-1987", "cp949", "똠"),
        ("", "text/html; charset=iso-2022-jp", "iso2022_jp", JAPANESE),
        ("", "text/html", "utf-8", CZECH),
        ("", "text/html", "cp1250", CZECH),
        ("", "text/html", "cp1251", RUSSIAN),
        ("", "text/html", "cp932", JAPANESE),
        ("", "text/html", "euc_jp", JAPANESE),
        ("", "text/html", "iso2022_jp", JAPANESE),
        ("", "text/html", "gbk", CHINESE),
        (f"<!--{'x' * 200_000}-->", "text/html", "cp932", JAPANESE),
    ],
    ids=range(23),
)
def test_encoding_is_found(head, content_type, codec, title):
    assert read(f"{head}<title>{title}</title>".encode(codec), content_type).title == title


def test_a_long_undeclared_page_is_not_misjudged_by_a_cut_character():
    for padding in ("", "x", "xx"):
        assert read(f"<title>{JAPANESE}</title>{padding}{JAPANESE * 3000}", "text/html").title == JAPANESE


def test_bad_bytes_become_replacement_characters():
    assert read(b"<title>a\xff\xed\xa0\x80</title>").title == "a" + "\ufffd" * 4
    assert read(b"\xff\xfe" + "<title>\ud800</title>".encode("utf-16-le", "surrogatepass")).title == "\ufffd"


def test_a_refused_encoding_is_a_warning():
    page = read("<a href=x>", "text/html; charset=iso-2022-kr")
    assert page.links == []
    assert "refuse" in page.warning


@pytest.mark.parametrize(
    ("label", "href", "url"),
    [
        ("iso-8859-15", "/♥?c=€", "/%E2%99%A5?c=%A4"),
        ("iso-8859-15", "/?♥#€?€", "/?%26%239829%3B#%E2%82%AC?%E2%82%AC"),
        ("shift_jis", "/?表ア髙", "/?%95\\%83A%FB%FC"),
        ("euc-jp", "/?日①", "/?%C6%FC%AD%A1"),
        ("gbk", "/?€中", "/?%80%D6%D0"),
        ("iso-2022-jp", "/?日", "/?%1B$BF|%1B(B"),
        ("utf-8", "/?€", "/?%E2%82%AC"),
        ("windows-1252", "mailto:a?s=é", "mailto:a?s=%C3%A9"),
    ],
)
def test_query_is_sent_in_the_encoding_of_the_page(label, href, url):
    markup = f'<a href="{href}">x</a>'.encode("ascii", "xmlcharrefreplace")
    assert hrefs(markup, f"text/html; charset={label}") == [url]


@pytest.mark.parametrize("end", ["<meta", "<META ", "<meta charset=koi8-r", "<meta charset='koi8-r'"])
def test_a_tag_that_the_page_ends_in_declares_nothing(end):
    assert read(f"<title>é</title>{end}", "text/html").title == "é"
