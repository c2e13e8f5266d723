<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/test">
    <file alias="plain.onnx">qr-detector.onnx</file>
    <file alias="compressed.onnx" compressed="true">qr-detector.onnx</file>
  </gresource>
</gresources>
