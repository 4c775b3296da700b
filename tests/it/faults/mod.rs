//! Loads that meet failing brokers, databases and networks.
