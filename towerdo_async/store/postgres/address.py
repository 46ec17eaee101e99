"""A board's URL, and a form of it that is safe to show. No error here repeats the URL."""

import re
from urllib.parse import parse_qsl, unquote, urlencode

from ...core.errors import InvalidInput

DEFAULT_BOARD = "default"
# "towerdo." and a name make a channel, and the server cuts those at 63 bytes.
_NAME = re.compile(r"[A-Za-z0-9._-]{1,55}")
_URL = re.compile(
    r"(?P<scheme>postgres(?:ql)?://)(?:(?P<user>[^:@/?#]*)(?::(?P<password>[^@/?#]*))?@)?"
    r"(?P<place>(?:(?:\[[^]@]*\]|[^][:@/?#,]*)(?::[0-9]{1,5})?,?)*+(?:/[^@?#]*)?)"
    r"(?:\?(?P<query>[^@#]*))?"
)
_SECRETS = ("password", "sslpassword")
_PARAMETERS = (
    *("board", "pooled", "host", "port", "dbname", "user", "passfile", "service", "options"),
    *("application_name", "target_session_attrs", "krbsrvname", "gsslib", "sslmode", "sslcert"),
    *("sslkey", "sslrootcert", "sslcrl", "sslnegotiation"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version", *_SECRETS),
)


class Address:
    def __init__(self, url: str) -> None:
        # Strictly, since a stray "@" or "/" would turn part of a password into a host or a path.
        parts = _URL.fullmatch(url)
        if parts is None:
            raise InvalidInput(
                "the board's URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
                '?board=NAME, and percent-encode any "@", "/", "?" or "#" within a part'
            )
        query = dict(parse_qsl(parts["query"] or "", keep_blank_values=True))
        if not query.keys() <= set(_PARAMETERS):
            known = ", ".join(_PARAMETERS)
            raise InvalidInput(f"the board's URL has an unknown parameter; it may have {known}")
        public = {name: value for name, value in query.items() if name not in _SECRETS}
        user = f"{parts['user']}@" if parts["user"] else ""
        base = parts["scheme"] + user + parts["place"]
        if any("password=" in unquote(part).lower() for part in (base, *public.values())):
            raise InvalidInput(
                'the password in the board\'s URL is out of place; put "?" before the first '
                'parameter and "&" before each other one'
            )
        self.shown = _with_query(base, public)
        self.board = query.pop("board", DEFAULT_BOARD)
        if not _NAME.fullmatch(self.board):
            raise InvalidInput('name a board with 1 to 55 of A-Z, a-z, 0-9, ".", "_" and "-"')
        pooled = query.pop("pooled", "false")
        if pooled not in ("true", "false"):
            raise InvalidInput('pooled in the board\'s URL must be "true" or "false"')
        self.pooled = pooled == "true"
        """Behind a transaction pooler, where nothing may outlast a transaction."""
        # As a parameter, where the driver's parser has no cause to quote it in an error.
        if parts["password"]:
            query["password"] = unquote(parts["password"])
        self.dsn = _with_query(base, query)

    def __repr__(self) -> str:
        return self.shown


def _with_query(base: str, query: dict[str, str]) -> str:
    return f"{base}?{urlencode(query, safe='/')}" if query else base
