"""Who provides which resources, who has claimed them, and where a request still fits."""
