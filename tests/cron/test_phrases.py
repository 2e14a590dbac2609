import itertools
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes.core.errors import HermesError
from hermes.cron.phrases import EXAMPLES, parse_schedule
from hermes.cron.schedule import upcoming

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2030, 1, 2, 10, 0, tzinfo=BERLIN).timestamp()  # A Wednesday.


def runs(text, now=NOW, zone=BERLIN, count=2, form="%m-%d %H:%M"):
    schedule = parse_schedule(text, now, zone)
    assert schedule.describe(zone).startswith(("once, ", "recurring, "))
    times = itertools.islice(upcoming(schedule, schedule.next_after(now, zone), zone), count)
    return ", ".join(datetime.fromtimestamp(each, zone).strftime(form) for each in times)


MEANINGS = {
    "01-02 10:30": ["30m", "in 30 minutes", "half an hour", "30 min from now", "30分钟后", "半小时后", "三十分钟以后"],
    "01-02 11:30": [
        "1h30m",
        "1.5 hours",
        "in an hour and a half",
        "in 1 hour and 30 minutes",
        "一个半小时后",
        "1小时30分钟后",
    ],
    "01-02 12:00": ["in 2h", "2 hours", "noon", "today at 12", "两小时后", "今天中午12点", "2030-01-02T11:00:00Z"],
    "01-02 20:00": ["8pm", "tonight at 8", "at 8 p.m.", "20:00", "今晚8点", "晚上八点"],
    "01-03 09:00": [
        "tomorrow 9:00",
        "Tomorrow at 9",
        "9am",
        "tomorrow",
        "thursday",
        "明天早上9点",
        "明早九点",
        "明天９：００",
    ],
    "01-04 15:30": [
        "day after tomorrow at 3:30pm",
        "friday 15:30",
        "后天下午3点半",
        "周五下午三点半",
        "in 2 days at 15:30",
    ],
    "01-05 09:00": [
        "2030-01-05 09:00",
        "2030-01-05T09:00:00",
        "2030-01-05 9am",
        "January 5th at 9",
        "5 jan 2030",
        "1月5日上午9点",
    ],
    "01-07 09:15": ["next monday at 9:15", "下周一9点一刻"],
    "01-09 10:00": ["1w", "in a week", "一周后"],
    "01-02 12:00, 01-02 14:00": ["every 2h", "every 2 hours", "0 */2 * * *", "每两小时", "每隔2个小时"],
    "01-02 11:00, 01-02 12:00": ["every hour", "hourly", "@hourly", "每小时"],
    "01-03 10:00, 01-04 10:00": ["every 1d", "every day", "每天"],
    "01-03 00:00, 01-04 00:00": ["@daily", "every day at midnight", "daily at 12am", "每天晚上12点", "0 0 * * ?"],
    "01-03 08:00, 01-04 08:00": [
        "every day at 8am",
        "every morning at 8",
        "8:00 daily",
        "每天早上8点",
        "每日08:00",
        "0 8 * * * 0",
    ],
    "01-02 17:00, 01-03 09:00": ["every day at 9am and 5pm", "daily at 9 and 17", "每天上午9点和下午5点"],
    "01-02 17:30, 01-03 09:00": ["every day at 9:00, 17:30"],
    "01-07 09:00, 01-14 09:00": [
        "every monday at 9am",
        "every monday",
        "Mondays 09:00",
        "0 9 * * MON",
        "0 9 * * monday",
        "weekly on mon at 9",
        "每周一早上9点",
        "每个星期一上午九点",
        "每週一9點",
    ],
    "01-03 08:30, 01-04 08:30": [
        "weekdays at 08:30",
        "every weekday at 8:30",
        "30 8 * * MON-FRI",
        "every monday to friday at 8.30",
        "工作日早上8点半",
        "每周一到周五8:30",
    ],
    "01-04 18:00, 01-07 18:00": ["every mon and fri at 6pm", "mondays, fridays at 18:00", "每周一、五晚上6点"],
    "01-05 10:00, 01-06 10:00": ["weekends at 10", "0 10 * * SAT-SUN", "每周末上午10点", "every sat-sun at 10am"],
    "02-01 09:00, 03-01 09:00": ["every month on the 1st at 9", "first of every month", "0 9 1 * *", "每月1号早上9点"],
    "01-31 20:00, 02-28 20:00": ["every month on the last day at 8pm", "0 20 L * *", "每月最后一天晚上8点"],
    "01-07 09:00, 02-04 09:00": ["first monday of every month", "0 9 * * MON#1"],
    "01-02 10:15, 01-02 11:15": ["every hour at :15"],
    "01-03 01:00, 01-04 01:00": ["every night at 1"],
    "01-02 18:00, 01-04 18:00": ["mon, wed and fri at 6pm"],
    "01-03 09:00, 01-04 09:00": ["mon-fri 9am"],
    "03-14 09:00, 03-14 09:00": ["every year on march 14", "0 9 14 MAR *", "0 9 14 march *", "每年3月14日9点"],
}


@pytest.mark.parametrize("meaning", MEANINGS)
def test_a_schedule_means_what_people_mean_by_it(meaning):
    assert {text: runs(text) for text in MEANINGS[meaning]} == dict.fromkeys(MEANINGS[meaning], meaning)


def test_every_form_in_the_help_is_accepted():
    assert all(map(runs, EXAMPLES))


@pytest.mark.parametrize(
    "text, reason",
    [
        ("every day at 5", "5am or 5pm"),
        ("每天3点", "下午3点"),
        ("明天晚上12点", "on that day or on the next"),
        ("03/04 9:00", "either way round"),
        ("every friday night at 12", "on the next day"),
        ("tonight at 1", "on the next day"),
        ("*/90 * * * *", "every 90m"),
        ("every 15 minutes between 9am and 5pm", "write cron"),
        ("every morning", "Add the time"),
        ("every 2 days at 9am", "which days"),
        ("0 0 9 * * *", "two ways"),
        ("tomorrow at 9am and 5pm", "one time"),
        ("0 9 * *", "five fields"),
        ("every 0m", "never fire"),
        ("0 9 30 2 *", "never fire"),
        ("0 25 * * *", "hour is out of range"),
        ("0 9 * * MUN", "day-of-week"),
        ("2020-01-01 09:00", "has passed"),
        ("today at 9am", "has passed"),
        ("2031-02-30 09:00", "never fire"),
        ("tomorrow 25:00", "never fire"),
        ("every day at 13pm", "no 13pm"),
        ("in 99999999999 days", "century"),
        ("0001-01-01 00:00", "never fire"),
        ("m " * 90 + "!", "not a schedule"),
        *((each, "not a schedule") for each in ("", "soon", "every", "m", "every monday except holidays", "大后天9点")),
    ],
)
def test_what_is_unclear_or_never_comes_is_refused_with_the_reason(text, reason):
    with pytest.raises(HermesError, match=reason):
        runs(text)


WORDS = """
    every at in on day mon feb 0 5 31 99 9:30 pm h * */5 , - and month last . L # 2031-01-05 每 周 一 点 半 后 月 号 十
""".split()  # noqa: SIM905


@given(st.lists(st.sampled_from(WORDS), max_size=7), st.sampled_from(["", " "]))
def test_anything_else_is_a_time_to_come_or_an_error(words, gap):
    try:
        assert parse_schedule(gap.join(words), NOW, BERLIN).next_after(NOW, BERLIN) > NOW
    except HermesError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize(
    "text, day, expected",
    [
        ("0 9 * * *", (3, 30, 10), "09:00 CEST, 09:00 CEST"),
        ("0 9 * * *", (10, 26, 10), "09:00 CET, 09:00 CET"),
        ("30 2 * * *", (3, 30, 10), "03:30 CEST, 02:30 CEST"),
        ("30 2 * * *", (10, 26, 10), "02:30 CEST, 02:30 CET"),
        ("30 2 * * *", (3, 31, 3, 10), "03:30 CEST, 02:30 CEST"),
        ("every 2h", (3, 31, 1), "04:00 CEST, 06:00 CEST"),
        ("every 2h", (10, 27, 1), "02:00 CET, 04:00 CET"),
        ("30 * * * *", (10, 27, 2), "02:30 CEST, 02:30 CET"),
        ("30 * * * *", (3, 31, 1), "01:30 CET, 03:30 CEST"),
    ],
)
def test_when_the_clocks_change(text, day, expected):
    assert runs(text, datetime(2030, *day, tzinfo=BERLIN).timestamp(), form="%H:%M %Z") == expected


def test_every_form_in_the_manual_is_accepted():
    page = (Path(__file__).parents[2] / "docs/cron.md").read_text()
    forms = re.findall(r"`([^`]+)`", page.partition("| Kind | Examples |")[2].partition("\n\n")[0])
    assert len(forms) > 20 and all(map(runs, forms))
