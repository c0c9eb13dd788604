from .curves import of_sweep as of_sweep
from .pages import Page as Page
from .pages import of_agreement as of_agreement
from .pages import of_audit as of_audit
from .pages import of_comparison as of_comparison
from .pages import of_report as of_report
