<?xml version="1.0" encoding="UTF-8"?>
<topology>
  <object type="Machine" cpuset="0x00000000,0x00000003">
    <object type="NUMANode" cpuset="0x1" nodeset="0x1">
      <object type="Socket" cpuset="0x1">
        <object type="Cache" cpuset="0x1" depth="2" cache_type="0" cache_size="262144">
          <object type="Core" cpuset="0x1"/>
        </object>
      </object>
    </object>
    <object type="NUMANode" cpuset="0x2" nodeset="0xf...f"><object type="Core" cpuset="0x2"/></object>
  </object>
</topology>
