hearth_layer(models libcurl libcrypto)
