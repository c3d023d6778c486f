<?xml version="1.0" encoding="UTF-8"?>
<!-- Carries large images under Cyclone DDS. Name it in CYCLONEDDS_URI on both sides, after
     sudo sysctl -w net.core.rmem_max=10485760 (without that, Cyclone refuses to start). -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <MaxMessageSize>65500B</MaxMessageSize>
    </General>
    <Internal>
      <SocketReceiveBufferSize min="10MiB"/>
      <Watermarks>
        <WhcHigh>500kB</WhcHigh>
      </Watermarks>
    </Internal>
  </Domain>
</CycloneDDS>
