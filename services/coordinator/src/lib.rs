//! The gRPC service: accepts, plans, reports and triages.
