//! Policy, planning, prompts, answers and the verdict, with no I/O.
