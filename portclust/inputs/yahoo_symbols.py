"""What Yahoo's spelling of a ticker says about its exchange and the currency of its quotes."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from portclust.files.reader.words import CURRENCIES


class Venue(NamedTuple):
    exchange: str = ""
    """A MIC, or "" if it is unknown."""
    quoted_in: str = ""
    """A currency or its minor unit, such as GBX for pence, or "" if it is unknown."""


def _table(text: str) -> dict[str, Venue]:
    entries = (entry.split() for entry in text.split(","))
    return {key: Venue(exchange, currency) for key, exchange, currency in entries}


UNITED_STATES = Venue("XNYS", "USD")  # Yahoo gives its tickers no suffix.
SUFFIXES = _table("""
    AS XAMS EUR, AT ASEX EUR, AX XASX AUD, BA XBUE ARS, BD XBUD HUF, BE XBER EUR, BJ BJSE CNY,
    BK XBKK THB, BO XBOM INR, BR XBRU EUR, CA XCAI EGP, CL XBOG COP, CN XCNQ CAD, CO XCSE DKK,
    DE XETR EUR, DU XDUS EUR, F XFRA EUR, HA XHAN EUR, HE XHEL EUR, HK XHKG HKD, HM XHAM EUR,
    IC XICE ISK, IL XLON USD, IR XDUB EUR, IS XIST TRY, JK XIDX IDR, JO XJSE ZAC, KL XKLS MYR,
    KQ XKOS KRW, KS XKRX KRW, KW XKUW KWF, L XLON GBX, LS XLIS EUR, MC XMAD EUR, ME XMOS RUB,
    MI XMIL EUR, MU XMUN EUR, MX XMEX MXN, NE NEOE CAD, NS XNSE INR, NZ XNZE NZD, OL XOSL NOK,
    PA XPAR EUR, PR XPRA CZK, PS XPHS PHP, QA DSMD QAR, RG XRIS EUR, RO XBSE RON, SA BVMF BRL,
    SG XSTU EUR, SI XSES SGD, SN XSGO CLP, SR XSAU SAR, SS XSHG CNY, ST XSTO SEK, SW XSWX CHF,
    SZ XSHE CNY, T XTKS JPY, TA XTAE ILA, TL XTAL EUR, TO XTSE CAD, TW XTAI TWD, TWO ROCO TWD,
    V XTSX CAD, VI XWBO EUR, VN XSTC VND, VS XLIT EUR, WA XWAR PLN, AE XDFM AED,
    US XNYS USD, UK XLON GBX, JP XTKS JPY, SH XSHG CNY
""")  # The last line has Stooq's and Tushare's, which stand beside suffixes that Yahoo shares.
_INDICES = _table("""
    GSPC XNYS USD, SP500TR XNYS USD, DJI XNYS USD, IXIC XNYS USD, NDX XNYS USD, RUT XNYS USD,
    FTSE XLON GBP, FTMC XLON GBP, GDAXI XETR EUR, FCHI XPAR EUR, STOXX XETR EUR, STOXX50E XETR EUR,
    AEX XAMS EUR, IBEX XMAD EUR, SSMI XSWX CHF, OMX XSTO SEK, N225 XTKS JPY, HSI XHKG HKD,
    KS11 XKRX KRW, TWII XTAI TWD, STI XSES SGD, AXJO XASX AUD, NSEI XNSE INR, BSESN XBOM INR,
    GSPTSE XTSE CAD, BVSP BVMF BRL, MXX XMEX MXN, SP500 XNYS USD, SPX XNYS USD, DAX XETR EUR,
    CAC XPAR EUR, CAC40 XPAR EUR, SX5E XETR EUR, SXXP XETR EUR, SMI XSWX CHF, UKX XLON GBP,
    FTSE100 XLON GBP, NKY XTKS JPY, NIKKEI225 XTKS JPY, TOPIX XTKS JPY, NIFTY XNSE INR
""")
_USUAL_CURRENCY = {v.exchange: v.quoted_in for key, v in SUFFIXES.items() if key != "IL"}
_CANADA = {"TO", "CN", "NE"}


def venues_of(tickers: Collection[str]) -> list[Venue]:
    """What each ticker's own spelling shows. That is nothing for AAPL, BRK.B and MKC.V."""
    suffixes = {_suffix(ticker) for ticker in tickers}
    has_venture = bool(suffixes & _CANADA) or suffixes == {"V"}  # Otherwise .V is a share class.
    return [Venue() if _suffix(t) == "V" and not has_venture else _venue(t) for t in tickers]


def index_currency(name: str) -> str:
    """The currency that an index's name shows, as in ^N225, DAX, EXS1.DE or World_EUR, or ""."""
    if named := re.search(rf"[\W_]({'|'.join(CURRENCIES)})\W*$", name.upper()):
        return named[1]
    return _INDICES.get(re.sub(r"[\W_]", "", name.upper()), _venue(name)).quoted_in


def usual_currency(exchange: str) -> str:
    """What an exchange usually quotes in, or "" if that is unknown."""
    return _USUAL_CURRENCY.get(exchange, "")


def could_be_american(ticker: str) -> bool:
    """Whether it is spelled as a US ticker is: AAPL, BRK-B, BRK.B or BAC.PRL."""
    return bool(re.fullmatch(r"[A-Z]{1,5}([-./ ]([A-Z]|WS|UN|WI|PR?[A-Z]))?", ticker.upper()))


def is_numbered(ticker: str) -> bool:
    """Whether it is letters and then digits, as US01 and VOW3 are. No real US stock's is."""
    return bool(re.fullmatch(r"[A-Z]{1,5}_?\d{1,4}", ticker.upper()))


def _suffix(ticker: str) -> str:
    return ticker.rpartition(".")[2].upper() if "." in ticker[1:] else ""


@lru_cache(maxsize=1 << 16)
def _venue(ticker: str) -> Venue:
    if ticker.startswith("^") and ticker[1:].upper() in _INDICES:
        return _INDICES[ticker[1:].upper()]
    if coin := re.fullmatch(r"\w+-(USD|EUR|GBP|JPY|CAD|AUD|CHF|INR|KRW)", ticker):
        return Venue("", coin[1])
    if _suffix(ticker) == "T" and not re.search(r"\d", ticker):  # Tokyo's codes have digits.
        return Venue()
    return SUFFIXES.get(_suffix(ticker), Venue())
