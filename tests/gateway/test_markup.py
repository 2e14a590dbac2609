import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hermes.delivery.catalog import built_in_platforms
from hermes.delivery.files import take_files
from hermes.platforms.markup.dialects import to_markdown
from hermes.platforms.markup.parse import parse_markdown
from hermes.platforms.markup.render import to_html, to_plain
from hermes.platforms.markup.spans import characters, unstyled
from hermes.platforms.markup.split import split
from support.counterparts.every import COUNTERPARTS
from support.counterparts.telegram import Telegram
from support.markdown import pieces, shown_by_commonmark, without_blanks


def sent_to_telegram(source):
    return [Telegram.shown(part) for part in split(parse_markdown(source), Telegram.fits)]


def test_every_platform_has_a_counterpart():
    assert [each.platform for each in COUNTERPARTS] == sorted(built_in_platforms())


@pytest.mark.parametrize("platform", COUNTERPARTS, ids=lambda each: each.platform)
@settings(max_examples=60)
@given(pieces, st.sampled_from((1, 1, 2, 40)))
@example(["😀"], 0)
@example(["!"], 0)
@example(["&"], 0)
@example(["字*"], 0)
@example(["```\n", "x" * 10_000], 1)
@example(["**a** "], 500)
@example([">"], 300)
def test_each_part_fits_is_valid_and_pings_nobody_and_no_text_is_lost(platform, pieces, times):
    source = "".join(pieces) * (times or platform.longest)
    text = parse_markdown(source)
    parts = [without_blanks(platform.shown(part)) for part in split(text, platform.fits)]
    if len(parts) > 1:
        assert all(part.endswith(f"({at}/{len(parts)})") for at, part in enumerate(parts, 1))
        parts = [part.rpartition("(")[0] for part in parts]
    shown, meant = "".join(parts), without_blanks(characters(text))
    rest = iter(shown)
    assert all(each in rest for each in meant) if platform.adds_signs else shown == meant
    assert bool(parts) == bool(source.strip())


@settings(max_examples=400)
@given(pieces, st.booleans())
def test_markdown_that_is_written_again_shows_the_same_text(pieces, is_markdown):
    text = (parse_markdown if is_markdown else unstyled)("".join(pieces))
    assert without_blanks(shown_by_commonmark(to_markdown(text))) == without_blanks(characters(text))


@pytest.mark.parametrize(
    "source",
    [
        "**bold**, *italic*, ~~gone~~, `code` and [a link](https://example.org/a_b)",
        "snake_case, a-b, 3 > 2, C#, me@example.org and https://example.org/a_b_/c?d=~1&e=2",
        "1. one\n2. two\n\n> quoted\n> twice\n\n```py\nx = 2 * a_[0]\n```",
        "````md\n```\n````",
    ],
)
def test_ordinary_markdown_is_written_as_it_came(source):
    assert to_markdown(parse_markdown(source)) == source


def test_cuts_fall_between_paragraphs_and_symbols_and_code_stays_code():
    assert sent_to_telegram("a" * 3000 + "\n\n" + "b " * 1000)[0] == "a" * 3000 + "\n(1/2)"
    assert all(part.count("👨") == part.count("👧") for part in sent_to_telegram("👨‍👩‍👧" * 1000))
    first, second = split(
        parse_markdown("```py\n" + "    line\n" * 30 + "```"), lambda text: len(characters(text)) < 200
    )
    assert to_html(first).endswith("line</code></pre>\n(1/2)")
    assert to_html(second).startswith('<pre><code class="language-py">    line')


def test_it_ends_even_if_nothing_fits():
    assert len(split(parse_markdown("abc"), lambda text: False)) == 3


@pytest.mark.parametrize(
    "source, html",
    [
        ("# Title\n- one\n  - *two*\n3. x", "<b>Title</b>\n\n• one\n   • <i>two</i>\n\n3. x"),
        ("<b>raw</b> & snake_case_name", "&lt;b&gt;raw&lt;/b&gt; &amp; snake_case_name"),
        ("[ping](tg://user?id=1)", "ping (tg://user?id=1)"),
        ('![](https://example.org/"a)', '<a href="https://example.org/%22a">https://example.org/%22a</a>'),
        ("**a `b`**", "<b>a </b><code>b</code>"),
        ('```a"><b\nx\n```', '<pre><code class="language-a">x</code></pre>'),
        ("|名|b|\n|-|-|\n|x|**y**|", "<pre>名  b\n──  ─\nx   y</pre>"),
        *(
            (each, each)
            for each in ("2*3*4 = 2**3*3", "pkg/__init__.py", r"C:\dir\*.txt and \\server\share\_x", "7. a\n7. b")
        ),
        ("这是**重点**和 a**b**c", "这是<b>重点</b>和 a<b>b</b>c"),
        ("[1]: https://example.org", "[1]: https://example.org"),
    ],
)
def test_markdown_as_html(source, html):
    assert to_html(parse_markdown(source)) == html


def test_plain_text_keeps_addresses_and_quotes():
    assert to_plain(parse_markdown("> **a**\n> [b](https://example.org)")) == "> a\n> b (https://example.org)"


@pytest.mark.parametrize("filler", [" ", "\n", "*", "`", '"'])
def test_a_long_run_of_one_sign_takes_no_time_by_its_square(filler):
    """Each of these would then outlast the test."""
    run = filler * 400_000
    assert take_files(f"{run}a\nMEDIA:/b{run.replace(chr(10), ' ')}c")[1][0].endswith("c")
    assert filler.strip() or characters(parse_markdown(f"a{run}b")).endswith("b")


def test_a_file_is_named_on_a_line_but_not_in_a_code_block():
    text = "See:\nMEDIA:/a b.pdf\n`MEDIA: ~/c.png`\n```\nMEDIA:/d\n```\nSOCIAL MEDIA: none"
    assert take_files(text) == ("See:\n\n\n```\nMEDIA:/d\n```\nSOCIAL MEDIA: none", ["/a b.pdf", "~/c.png"])
    assert take_files("MEDIA:my file.txt") == ("", ["my file.txt"])
