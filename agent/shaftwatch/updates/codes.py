"""The events of a model's life on the gateway."""

from shaftwatch.events import Code
from shaftwatch.levels import Level

NO_MODEL = Code("NO_MODEL", Level.NORMAL, "Record some history, then fit a model for earlier warnings.")
MODEL_LOADED = Code("MODEL_LOADED", Level.NORMAL)
MODEL_FAILED = Code("MODEL_FAILED", Level.ADVISORY)
MODEL_PROVEN = Code("MODEL_PROVEN", Level.NORMAL)
MODEL_ROLLED_BACK = Code("MODEL_ROLLED_BACK", Level.ADVISORY)

UPDATE_DOWNLOADED = Code("UPDATE_DOWNLOADED", Level.NORMAL)
UPDATE_VERIFIED = Code("UPDATE_VERIFIED", Level.NORMAL)
UPDATE_TESTED = Code("UPDATE_TESTED", Level.NORMAL)
UPDATE_TRIED = Code("UPDATE_TRIED", Level.NORMAL)
UPDATE_INSTALLED = Code("UPDATE_INSTALLED", Level.NORMAL)
UPDATE_WAITING = Code("UPDATE_WAITING", Level.NORMAL)
UPDATE_REFUSED = Code("UPDATE_REFUSED", Level.ADVISORY)
UPDATE_INTERRUPTED = Code("UPDATE_INTERRUPTED", Level.NORMAL)
