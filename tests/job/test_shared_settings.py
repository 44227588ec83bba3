from scrapy.settings import Settings

from crawlerproj.config import defaults
from crawlerproj.job.shared_settings import SharedSettings


def shared_settings(is_worker=True, **chosen):
    settings = Settings()
    settings.setdict(defaults(links=True), "addon")
    settings.setdict(chosen, "cmdline")
    return SharedSettings.of(settings, is_worker=is_worker)


def test_a_newcomer_cannot_loosen_what_others_left_at_its_default():
    joined = shared_settings(ROBOTSTXT_OBEY="false", DOWNLOAD_DELAY="2").joining(shared_settings(), has_workers=True)
    assert joined.chosen == {"ROBOTSTXT_OBEY": True, "DOWNLOAD_DELAY": 2}


def test_a_worker_on_its_own_has_the_last_word():
    joined = shared_settings(DOWNLOAD_DELAY=0).joining(
        shared_settings(DOWNLOAD_DELAY=5, HOST_WAIT_MAX=9), has_workers=False
    )
    assert joined.chosen == {"DOWNLOAD_DELAY": 0, "HOST_WAIT_MAX": 9}


def test_a_loader_binds_workers_to_no_default():
    assert shared_settings(DOWNLOAD_DELAY=0).joining(shared_settings(is_worker=False), has_workers=True).chosen == {
        "DOWNLOAD_DELAY": 0
    }


def test_slots_are_shared_and_the_more_careful_holds():
    crawl = shared_settings(DOWNLOAD_SLOTS={"a.test": {"delay": 2, "concurrency": 4}, "b.test": {"delay": 3}})
    joined = shared_settings(DOWNLOAD_SLOTS={"A.test": {"delay": 1, "concurrency": 1}}).joining(crawl, has_workers=True)
    assert joined.slots == {"a.test": {"delay": 2, "concurrency": 1}, "b.test": {"delay": 3}}
