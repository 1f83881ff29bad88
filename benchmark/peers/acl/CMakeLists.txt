assay_unpacked_peer(acl libarm_compute.so)
