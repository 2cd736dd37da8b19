# For Contour and Istio's own clusters, which read a Service's endpoints and balance each call.
apiVersion: v1
kind: Service
metadata:
  {{- include "weir.metadata" (list . "") | nindent 2 }}
spec:
  selector:
    {{- include "weir.serverLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
---
# For a STRICT_DNS cluster. Through a cluster IP, all the calls of a connection would go to one pod.
apiVersion: v1
kind: Service
metadata:
  {{- include "weir.metadata" (list . "-headless") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "weir.serverLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 8081, targetPort: grpc}
