//! Every metric that the services record.
