"""One line for each event on standard error: JSON for collectors, plain text for a terminal."""

import logging
import sys

import structlog
from structlog.typing import Processor, WrappedLogger

from config.settings.service import ServiceSettings
from jobs.service.redaction import redact_secrets

_NOISY_LOGGERS = ("rq", "rq.worker", "rq.job", "uvicorn", "anthropic", "markdown_it", "charset_normalizer")
_HTTP_LOGGERS = ("httpx", "httpx2", "httpcore")


def configure_logs(settings: ServiceSettings) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
        if as_text
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                renderer,
                _redact,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=settings.log_level.upper(), force=True)
    for name in (*_NOISY_LOGGERS, *_HTTP_LOGGERS):
        logging.getLogger(name).setLevel(logging.WARNING)
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
    )


def _redact(_logger: WrappedLogger, _method: str, line: object) -> str:
    return redact_secrets(str(line))
