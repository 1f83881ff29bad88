assay_unpacked_peer(${peer} libggml.so libggml-base.so)
