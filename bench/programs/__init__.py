"""The programs of programs.hpp, for the peers."""

from . import flows, linear_algebra, others, statistics, stencils, sweeps

PROGRAMS = {
    **stencils.PROGRAMS,
    **sweeps.PROGRAMS,
    **flows.PROGRAMS,
    **linear_algebra.PROGRAMS,
    **statistics.PROGRAMS,
    **others.PROGRAMS,
}
