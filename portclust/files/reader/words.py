"""What the labels of columns mean, and when two spellings are one ticker."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


def spaced(text: str) -> list[str]:
    """A list of words, written without the quotes and commas."""
    return text.split()


# The earlier a word stands in its list, the better its claim. All are spelled as `word` gives them.
DATES = spaced("""
    date dates tradedate tradingdate dlycaldt mthcaldt caldt datadate pricedate asofdate
    observationdate datetime timestamp day month period time
""")
TICKERS = spaced("""
    permno lpermno ticker tickers symbol symbols tickersymbol stocksymbol tckrsymb tic cotic sym
    symbolisin symboolisin symboleisin tickerisin symbool
    equitysymbol securitysymbol tradingsymbol financialinstrument
    ric tscode stockcode code instrument secid securityid assetid sid security asset stock isin
    cusip sedol gvkey id name company
""")
LASTING_IDS = spaced("permaticker gvkey secid securityid assetid sid figi isin cusip sedol")
SURE_TICKERS = TICKERS.index("tic")  # the words before it can mean nothing else
CLOSES = spaced("""
    close closeprice closingprice closing closelast pxlast priceclose lastprice price prices prccd
    prccm dlyprc mthprc clspric trdprc1
""")
VAGUE_CLOSES = spaced("last prc settle nav value level")  # several are real tickers
RETURNS = spaced("""
    ret dlyret mthret mret dret return returns totalreturn dailyreturn logreturn logret pctchange
""")
OTHER_FIELDS = spaced("""
    open high low volume vol dividends stocksplits capitalgains vwap bid ask change turnover
    openint pxopen pxhigh pxlow pxvolume openprice highprice lowprice marketcap shrout dlret
    marketvalue turnoverbyvolume cfacpr
""")
TOTALS = spaced("total totals subtotal grandtotal accounttotal portfoliototal positionstotal")
BOOKKEEPING = spaced("id index row no year quarter month week weekday dayofweek")
# Not those that are also well-known tickers, such as COP, EGP and SAR.
CURRENCIES = spaced("""
    USD EUR GBP GBX JPY CHF CAD AUD NZD HKD SGD CNY RMB INR KRW TWD SEK NOK DKK PLN CZK HUF BRL
    MXN ZAR TRY ILS KWD THB MYR IDR VND QAR ISK RUB
""")

_ADJUSTED = re.compile(
    r"(?!.*(unadj|nonadj|notadj|open|high|low|factor)|(cum)?ret)"
    r"(.*adj.*(clos|price|prc|px|last).*|(clos|price|prc|px).*adj.*|adjusted|fclose|close[qh]fq"
    r"|tot(al)?returnind.*)"
)
_PRICES = ["adjclose", *CLOSES, *VAGUE_CLOSES]
_FIELDS = {*CLOSES, *VAGUE_CLOSES, *RETURNS, *OTHER_FIELDS}
UNIT = re.compile(rf"(?i)[(\[].*[)\]]|(in )?({'|'.join(CURRENCIES)}|units?|\W+)")


@lru_cache(maxsize=1 << 16)
def word(label: str) -> str:
    """`Adj. Close`, `<ADJ_CLOSE>` and `5. adj close (USD)` all give `adjclose`."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"^\d\w?\. |(?<=.)[(\[](?!.*adj).*[)\]]|[\W_]", "", text)


def price_rank(label: str) -> int | None:
    """0 for an adjusted close, more for a lesser claim to be the price, None for no claim."""
    return 0 if _ADJUSTED.fullmatch(word(label)) else rank(label, _PRICES)


def each(labels: str | None) -> list[str]:
    """The words of labels that are separated by commas."""
    return [word(label) for label in labels.split(",")] if labels else []


def rank(label: str, words: Sequence[str]) -> int | None:
    return words.index(word(label)) if word(label) in words else None


def find(labels: Sequence[str], words: Sequence[str]) -> int | None:
    """The position of the label with the best claim to be one of these words."""
    spelled = [word(label) for label in labels]
    return next((spelled.index(wanted) for wanted in words if wanted in spelled), None)


def is_field(label: str) -> bool:
    return word(label) in _FIELDS or bool(_ADJUSTED.fullmatch(word(label)))


def is_sure_field(label: str) -> bool:
    """LOW, OPEN and NAV are also tickers."""
    return is_field(label) and not looks_like_ticker(label)


def looks_like_ticker(label: str) -> bool:
    """True of `LOW`, `BRK.B` and `0700.HK`, and not of `Low` or `VOLUME`."""
    return bool(re.fullmatch(r"\^?([A-Z]{1,4}|[A-Z]*\d+[A-Z]*)([-._= ]\w{1,2})*", label))


def ticker_text(cell: str) -> str:
    """A ticker without the padding and the guards that spreadsheets put around text."""
    text = unicodedata.normalize("NFKC", cell).strip(" \t\r\n\0\ufeff\u200b")
    return re.sub(r"""^'(?=[=+\-@'\d])|^="(.*)"$|^(\d+)\.0$""", r"\1\2", text)


def ticker_key(ticker: object) -> str:
    """Equal for `BRK.B`, `brk-b`, `BRK_B` and `BRK/B`, and for `0700` and `700`."""
    text = re.sub(r"[-._/ ]+", ".", ticker_text(str(ticker)).upper()).strip(".*")
    return re.sub(r"^0+(?=\d+(\.|$))", "", text)


def match(given: Iterable[str], tickers: Iterable[str]) -> list[str | None]:
    """Each given ticker as `tickers` spells it, or None. An exact match comes first."""
    given, exact = list(given), set(tickers)
    if exact.issuperset(given):
        return [*given]
    loose = {ticker_key(ticker): ticker for ticker in sorted(exact)}
    return [ticker if ticker in exact else loose.get(ticker_key(ticker)) for ticker in given]


@lru_cache(maxsize=1 << 16)
def is_plain_ticker(label: str) -> bool:
    """Whether a label can only be a ticker, and is spelled as it will stay."""
    if looks_like_ticker(label):
        return word(label) not in ("prc", "ret", "dlret")
    return bool(re.fullmatch(r"[\w^=&+/:.\- ]+", label)) and not (
        label != ticker_text(label)
        or re.search(r"(?i)clos|price|adj|px_last|tot|sum|average|avg|mean|vol|market", label)
        or is_field(label)
        or word(label) in (*TICKERS, *BOOKKEEPING, *DATES)
    )
