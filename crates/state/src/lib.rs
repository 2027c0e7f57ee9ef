//! What the services keep in the Store: reviews, the journal, the budget and coverage.
