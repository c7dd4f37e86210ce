"""The ClassAd language, so that saved ads can be read without HTCondor's bindings."""
